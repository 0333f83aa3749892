"""What every other package uses: errors, results, devices, plain data and files."""
