// What the server's routes answer.

type Changes = Record<string, string | string[] | null>;

interface Column {
	name: string;
	title: string;
	meaning: string;
	wpaTitle: string | null;
	unitSuffix: string;
	isLatency: boolean;
	isText: boolean;
	isRatio: boolean;
	onlyGroups: boolean;
}

interface TableFacts {
	name: string;
	noun: string;
	isPresent: boolean;
	isEmpty: boolean;
	columns: Column[];
}

interface Trace {
	name: string;
	host: string | null;
	ioCount: string;
	span: string;
	base: string | null;
	hasStacks: boolean;
	mostChosenRows: number;
	isLive: boolean;
	rowCount: number;
	tables: TableFacts[];
	presets: { name: string; description: string | null; table: string; query: string }[];
	graphs: { name: string; title: string }[];
	warnings: string[];
}

interface Finding {
	headline: string;
	evidence: string;
	query: string;
}

interface Filter {
	parameter: string;
	words: string;
	onlyFor: string | null;
}

interface Link {
	table: string;
	id: number;
}

interface Heading {
	spec: string;
	title: string;
	sort: "ascending" | "descending" | null;
	aggregate?: string;
	isText?: boolean;
}

interface Table {
	lacksFocus?: boolean; // and then nothing else
	command: string;
	notes: string[];
	levels: Heading[];
	measures: Heading[];
	cells: string[];
}

interface Flame {
	lacksFocus?: boolean; // and then nothing else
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
	contains?: "groups" | "ios" | "links";
	link?: Link;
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
	leadingDisk: number;
	legend: { label: string; colour: string }[];
	lanes: string;
	panels: string;
	axis: string;
}

interface Section extends Partial<Link> {
	title: string;
	lines: Line[];
}

interface Line {
	label: string;
	value: string;
	colour?: string | null;
	indent?: number;
	isHeading?: boolean;
}
