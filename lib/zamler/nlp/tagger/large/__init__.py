"""The large (`accurate`) tagger, from which the small one is distilled. It needs torch and transformers."""
