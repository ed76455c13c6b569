"""Reading tables: CSV files and workbooks."""
