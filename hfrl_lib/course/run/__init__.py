"""Run the students' notebooks, each in a sandbox and apart from its tests."""
