"""What happened, and what it cost: each report is a plain function that returns dataclasses."""
