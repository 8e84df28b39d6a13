"""Checking a person's own derivation, step by step, on the kernel that proves ours."""

from derivations.checking.documents import check, check_files
from derivations.checking.report import Report, Step

__all__ = ["Report", "Step", "check", "check_files"]
