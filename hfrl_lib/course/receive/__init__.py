"""From a download to the one notebook of each student that is to be graded."""
