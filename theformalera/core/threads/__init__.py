"""Which thread of a program makes each access, and what orders them, as Triton compiles it."""
