"""The seam between claims and the prover: what runs, stated in terms."""
