"""Station fields: tables, rasters and terrain, wet delay, and rainfall from radar and gauges."""
