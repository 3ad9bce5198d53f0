// Runs the SQL on stdin in DuckDB, and prints the last statement's rows, with tabs between their cells.
import { readFileSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const result = await (await database.connect()).runAndReadAll(readFileSync(0, "utf8"));
process.stdout.write(result.getRows().map((cells) => `${cells.map((cell) => cell ?? "NULL").join("\t")}\n`).join(""));
