"""The policy: the user's file of limits and authority."""
