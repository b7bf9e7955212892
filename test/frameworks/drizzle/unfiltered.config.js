// The manual's configuration, less the line that hides idgen's views.
import manual from "./drizzle.config.js";

export default { ...manual, tablesFilter: undefined };
