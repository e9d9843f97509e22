"""Running a policy on observations."""
