"""The Spark session and its Python workers, in which stages run whichever backend the lake has."""
