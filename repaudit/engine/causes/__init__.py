"""Why a replay failed. Nothing here decides a verdict, and each cause named had its experiment."""
