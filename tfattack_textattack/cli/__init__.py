"""The tfattack command."""
