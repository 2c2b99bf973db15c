"""The verbs that read imagery. Each checks its input before it loads torch."""
