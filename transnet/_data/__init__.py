"""Reading and cutting an AnnData, however it is stored."""
