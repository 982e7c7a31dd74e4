"""Mathematics on arrays alone: nothing here knows of a model."""
