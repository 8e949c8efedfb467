"""From the calls that a running program makes to claims about every size. None of it is trusted."""
