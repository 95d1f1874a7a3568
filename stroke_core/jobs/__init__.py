"""The job queue, the worker process, and the training, model and explanation jobs."""
