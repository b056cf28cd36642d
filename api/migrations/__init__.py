"""All that is known of what earlier releases stored. It is applied on loading, and gives today's record."""
