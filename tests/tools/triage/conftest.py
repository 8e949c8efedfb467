from triage_support import space, warm_pool

__all__ = ["space", "warm_pool"]
