"""From raw tables and a mapping to a cohort: joins, inference, follow-up and quality checks."""
