"""Validation without proof, in two layers: fields, and the rules of a Triton release."""
