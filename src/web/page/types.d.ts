// What the server's routes answer.

type Changes = Record<string, string | string[] | null>;

interface Column {
	name: string;
	title: string;
	meaning: string;
	wpaTitle: string | null;
	isText: boolean;
	isRatio: boolean;
	onlyGroups: boolean;
}

interface Trace {
	name: string;
	host: string | null;
	ioCount: string;
	span: string;
	base: string | null;
	hasStacks: boolean;
	mostChosenRows: number;
	hasCalls: boolean;
	rowCount: number;
	columns: Column[];
	callColumns: Column[];
	presets: { name: string; description: string | null; query: string }[];
	graphs: { name: string; title: string }[];
	warnings: string[];
}

interface Finding {
	headline: string;
	evidence: string;
	query?: string;
	command?: string;
}

interface Heading {
	spec: string;
	title: string;
	sort: "ascending" | "descending" | null;
	aggregate?: string;
	isText?: boolean;
}

interface Table {
	command: string;
	notes: string[];
	levels: Heading[];
	measures: Heading[];
	cells: string[];
}

interface Flame {
	command: string;
	notes: string[];
	picture: string;
}

interface Row {
	id: string;
	label: string;
	cells: string[];
	name?: string | null;
	opens?: boolean;
	colour?: string;
	contains?: "groups" | "ios";
}

interface Page {
	rows: Row[];
	total: number;
	most: number;
}

interface Graphs {
	fromNs: number;
	toNs: number;
	endNs: number;
	pickedNs: [number, number] | null;
	leftOutDisks: number;
	diskConditions: string[];
	legend: string;
	panels: string;
	axis: string;
}

interface Line {
	label: string;
	value: string;
	colour?: string | null;
	indent?: number;
	isHeading?: boolean;
}
