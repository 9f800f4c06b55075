"""From a query to hits: `index` holds a bucket in memory, and `ranking` orders what it finds."""
