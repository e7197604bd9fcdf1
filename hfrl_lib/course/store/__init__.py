"""The course folder: what it holds, its backups, and how an older one is upgraded."""
