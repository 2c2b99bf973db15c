"""The verbs. Each checks its input before it loads torch."""
