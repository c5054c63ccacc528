"""The registry for people: listings, descriptions and films."""
