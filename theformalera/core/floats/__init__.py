"""What a kernel's floats can hold once each operation rounds."""
