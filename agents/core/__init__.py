"""The one training loop and the parts that it runs, with seeds as the leading axis."""
