"""The meaning of PyTorch's operations over terms.

To add an operation, write it over `Array`s with torch's own signature, under `@op`. A keyword
that the signature lacks is reported as unsupported, so leave out any that it does not honour.
"""
