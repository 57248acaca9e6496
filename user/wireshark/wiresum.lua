-- Dissects wiresum's packets, the INT-MD around them, and Telemetry Reports.
-- The layouts are in maps/wire.h and maps/int.h.

local AGGREGATOR_PORT, COLLECTOR_PORT = 7471, 32766
local HEADER_BYTES, PACKET_BYTES = 32, 1472
local INT_SHIM, OUR_DOMAIN, OUR_DATA = 0x14, 0x7773, 0xc000

local function numbered(first, names)
	local by_number = {}
	for name in names:gmatch("%S+") do
		by_number[first] = name
		first = first + 1
	end
	return by_number
end

local KINDS = numbered(1, "hello contribution query sample probe zeros welcome result mismatch status")
local TYPES = numbered(0, "float32 float64 float16 bfloat16 int8 uint8 int16 uint16 int32 uint32 int64 uint64")
local OPS = numbered(0, "sum avg min max and or xor barrier")
local ENCODINGS = numbered(0, "plain from-float32 from-float64 int8-blocks")
local LINK_STATES = numbered(0, "silent offered proven ready")

-- Each row is a name, an offset, a type, and perhaps names for the values and a mask.
local function layout(protocol, rows)
	for _, row in ipairs(rows) do
		local name = protocol.name:lower() .. "." .. row[1]
		row.bytes = tonumber(row[3]:match("%d+")) / 8
		row.field = ProtoField[row[3]](name, row[1], row.hex and base.HEX or base.DEC, row[4], row[5])
		protocol.fields[name] = row.field
	end
	return rows
end

local function show(tree, add, buffer, rows)
	for _, row in ipairs(rows) do
		tree[add](tree, row.field, buffer(row[2], row.bytes))
	end
end

-- wiresum

local wiresum = Proto("wiresum", "wiresum all-reduce")
local HEADER = layout(wiresum, {
	{ "version", 0, "uint8" },
	{ "kind", 1, "uint8", KINDS },
	{ "tree", 2, "uint8" },
	{ "level", 3, "uint8" },
	{ "chunk", 4, "uint32" },
	{ "key", 8, "uint64", hex = true },
	{ "child", 24, "uint8" },
	{ "checksum", 28, "uint32", hex = true },
})
local CALL = layout(wiresum, {
	{ "remaining", 16, "uint32" },
	{ "type", 20, "uint8", TYPES },
	{ "op", 21, "uint8", OPS },
	{ "encoding", 22, "uint8", ENCODINGS },
	{ "last", 23, "uint8" },
	{ "lowest_exponent", 25, "uint8" },
	{ "highest_exponent", 26, "uint8" },
})
local SENT = layout(wiresum, { { "sent_ns", 32, "uint64" } })
local BY_KIND = {
	contribution = CALL,
	result = CALL,
	zeros = layout(wiresum, { { "chunks", 40, "uint32" } }),
	sample = SENT,
	probe = SENT,
	welcome = layout(wiresum, { { "link_state", 16, "uint32", LINK_STATES }, { "frame_packets", 20, "uint8" } }),
	status = layout(wiresum, { { "missing", 32, "uint64", hex = true } }),
}

local function dissect_packet(buffer, info, root)
	if buffer:len() <= HEADER_BYTES then
		return
	end
	local tree = root:add(wiresum, buffer())
	local kind = KINDS[buffer(1, 1):uint()] or "unknown"
	show(tree, "add_le", buffer, HEADER)
	show(tree, "add_le", buffer, BY_KIND[kind] or {})
	info.cols.protocol = "WIRESUM"
	info.cols.info = ("%s, tree %d, chunk %.0f"):format(kind, buffer(2, 1):uint(), buffer(4, 4):le_uint())
end

-- INT-MD v2.1

local int = Proto("intmd", "In-band Network Telemetry, INT-MD")
local INT_HEADER = layout(int, {
	{ "words", 1, "uint8" },
	{ "original_port", 2, "uint16" },
	{ "version", 4, "uint8", nil, 0xf0 },
	{ "discard", 4, "uint8", nil, 0x08 },
	{ "hops_exceeded", 4, "uint8", nil, 0x04 },
	{ "mtu_exceeded", 4, "uint8", nil, 0x02 },
	{ "hop_words", 6, "uint8", nil, 0x1f },
	{ "hops_left", 7, "uint8" },
	{ "instructions", 8, "uint16", hex = true },
	{ "domain", 10, "uint16", hex = true },
	{ "domain_instructions", 12, "uint16", hex = true },
	{ "domain_flags", 14, "uint16", hex = true },
})
local UNKNOWN_16, UNKNOWN_32 = { [0xffff] = "unknown" }, { [0xffffffff] = "unknown" }
-- From the instructions' top bit down.
local INSTRUCTIONS = {
	{ 4, layout(int, { { "node", 0, "uint32", hex = true } }) },
	{ 4, layout(int, { { "in_port", 0, "uint16", UNKNOWN_16 }, { "out_port", 2, "uint16", UNKNOWN_16 } }) },
	{ 4, layout(int, { { "latency", 0, "uint32", UNKNOWN_32 } }) },
	{ 4, layout(int, { { "queue", 0, "uint32", UNKNOWN_32 } }) },
	{ 8, layout(int, { { "arrival_ns", 0, "uint64" } }) },
	{ 8, layout(int, { { "departure_ns", 0, "uint64" } }) },
	{ 8, layout(int, { { "in_port2", 0, "uint32", UNKNOWN_32 }, { "out_port2", 4, "uint32", UNKNOWN_32 } }) },
	{ 4, layout(int, { { "out_mbit", 0, "uint32", UNKNOWN_32 } }) },
	{ 4, layout(int, { { "buffer", 0, "uint32", UNKNOWN_32 } }) },
}
local DOMAIN_DATA = layout(int, { { "busy_slots", 0, "uint32" }, { "probes", 4, "uint32", UNKNOWN_32 } })

local function dissect_hop(hop, tree, header)
	local at = 0
	for place, instruction in ipairs(INSTRUCTIONS) do
		if header(8, 2):bitfield(place - 1) == 1 and at + instruction[1] <= hop:len() then
			show(tree, "add", hop(at), instruction[2])
			at = at + instruction[1]
		end
	end
	if header(10, 2):uint() == OUR_DOMAIN and header(12, 2):uint() == OUR_DATA and at + 8 <= hop:len() then
		show(tree, "add", hop(at), DOMAIN_DATA)
	end
end

-- Returns its length.
local function dissect_int(buffer, info, root)
	local bytes = math.min(4 + 4 * buffer(1, 1):uint(), buffer:len())
	local hop_bytes = 4 * buffer(6, 1):bitfield(3, 5)
	local tree = root:add(int, buffer(0, bytes))
	show(tree, "add", buffer, INT_HEADER)
	for at = 16, hop_bytes > 0 and bytes - hop_bytes or 0, math.max(hop_bytes, 1) do
		dissect_hop(buffer(at, hop_bytes):tvb(), tree:add(buffer(at, hop_bytes), "hop"), buffer)
	end
	info.cols.protocol = "INT"
	return bytes
end

function wiresum.dissector(buffer, info, root)
	local at = buffer:len() >= 16 and buffer(0, 1):uint() == INT_SHIM and dissect_int(buffer, info, root) or 0
	for start = at, buffer:len() - 1, PACKET_BYTES do
		dissect_packet(buffer(start, math.min(PACKET_BYTES, buffer:len() - start)):tvb(), info, root)
	end
end

-- Telemetry Report v2.0

local report = Proto("intreport", "Telemetry Report")
local REPORT_HEADER = layout(report, {
	{ "version", 0, "uint32", nil, 0xf0000000 },
	{ "sequence", 0, "uint32", nil, 0x003fffff },
	{ "node", 4, "uint32", hex = true },
	{ "type", 8, "uint8", { "INT" }, 0xf0 },
	{ "inner_type", 8, "uint8", numbered(3, "Ethernet IPv4 IPv6"), 0x0f },
	{ "words", 9, "uint8" },
	{ "metadata_words", 10, "uint8" },
	{ "flags", 11, "uint8", hex = true },
	{ "domain", 14, "uint16", hex = true },
})

-- The packet inside is cut short, so IP's and UDP's own dissectors would complain of its lengths.
function report.dissector(buffer, info, root)
	local at = 20 + 4 * buffer(10, 1):uint()
	local ip_bytes = ({ [4] = 20, [5] = 40 })[buffer(8, 1):bitfield(4, 4)]
	show(root:add(report, buffer(0, at)), "add", buffer, REPORT_HEADER)
	if ip_bytes and buffer:len() >= at + ip_bytes + 8 + 16 then
		dissect_int(buffer(at + ip_bytes + 8):tvb(), info, root)
	end
	info.cols.protocol = "INT report"
end

DissectorTable.get("udp.port"):add(AGGREGATOR_PORT, wiresum)
DissectorTable.get("udp.port"):add(COLLECTOR_PORT, report)
