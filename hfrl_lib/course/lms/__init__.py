"""One file for each learning management system: its names, its sheet and its feedback zip."""
