"""Generic task graphs: tasks, the scheduler, the cache and executors."""
