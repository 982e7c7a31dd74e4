"""Mathematics on plain arrays. Nothing here knows of a model."""
