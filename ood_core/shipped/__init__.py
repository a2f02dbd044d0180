"""The shipped studies' public sets, and the recipes that make them again."""
