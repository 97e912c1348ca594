"""The method of the Intrinsic-GS paper."""
