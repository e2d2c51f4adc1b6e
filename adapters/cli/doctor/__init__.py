"""What is wrong with an installation, and how to fix it."""

from adapters.cli.doctor.examination import examine

__all__ = ["examine"]
