"""What a fit leaves behind: its record, as a netCDF file or inside a pickle."""
