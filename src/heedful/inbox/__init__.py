"""The rules of `focus`, applied to the store. Nothing else reaches the store."""
