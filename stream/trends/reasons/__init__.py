"""Why a term's posts read as they do: their phrases, and telling examples."""
