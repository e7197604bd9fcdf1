"""What grading gives back: the table, the feedback pages and the LMS's own sheet."""
