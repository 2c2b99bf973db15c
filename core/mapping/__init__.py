"""Windows in, blended maps out."""
