from shell_fixtures import in_an_empty_folder, pool_for, pool_of, shared_pool, verify

__all__ = ["in_an_empty_folder", "pool_for", "pool_of", "shared_pool", "verify"]
