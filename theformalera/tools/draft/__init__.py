"""First annotations, written from recorded launches. Nothing here is trusted: `verify` judges."""
