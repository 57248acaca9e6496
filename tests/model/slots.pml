/*
 * The slot protocol of docs/protocol.md, with one plan change and one failover.
 *
 * Every packet that can exist has a process of its own, so packets are delivered in any order
 * and the aggregator's steps interleave as they would on any number of CPUs. Each loss,
 * duplicate or needless repeat spends one of FAULTS. All calls are in place.
 *
 * Each BREAK_* macro removes one rule; the checker must then find an error.
 */
#ifndef RANKS
#define RANKS 2
#endif
#ifndef WINDOW
#define WINDOW 1
#endif
#ifndef CHUNKS
#define CHUNKS 4
#endif
#ifndef FAULTS
#define FAULTS 2
#endif
#ifndef PLANS /* 1: a fixed plan; 2: and a change; 3: and a failover */
#define PLANS 3
#endif

/* A slot keeps its last result apart from the rows that it gathers, so none need be spare. */
#define SLOTS WINDOW

#define FIRST 0
#define CHANGED 1
#define RESCUE 2
#define NEVER 255
#define EVERYONE ((1 << RANKS) - 1)

typedef Rank {
	byte next;            /* chunks below this have been sent */
	byte held;            /* results below this have all arrived */
	byte result[CHUNKS];  /* 0 while the buffer holds the input, then 1 + the plan that summed it */
	bit names[CHUNKS];    /* that result named the changed plan */
	byte change_at = NEVER;
	bit offered;          /* holds the changed plan */
	bit refusing;         /* takes no result of the plans before the rescue */
	bit rescued;
	byte reported[CHUNKS]
};

/* A lap is how many times a slot has been used: chunk number / SLOTS. */
typedef Slot {
	byte finished_laps;
	byte arrived;
	byte claimed_laps[RANKS];
	byte row[RANKS];      /* which chunk of the tensor the child's row holds */
	byte offers;
	byte sum;
	bit names
};

Rank rank[RANKS];
Slot slot[PLANS * SLOTS];
byte faults = FAULTS;
byte reports;
bit crashed;
bit stalled;
byte rescue_number[CHUNKS];

/* In flight, by rank, plan and chunk number: 0, or 1 + flag + 2 * the chunk of the tensor. */
#define CELLS (RANKS * PLANS * CHUNKS)
byte up[CELLS];
byte down[CELLS];
#define CELL(r, p, n) (((r) * PLANS + (p)) * CHUNKS + (n))
#define PACK(q, flag) (1 + (flag) + 2 * (q))
#define CHUNK_OF(packet) (((packet) - 1) / 2)
#define FLAG_OF(packet) (((packet) - 1) % 2)
#define CELL_RANK(c) ((c) / (PLANS * CHUNKS))
#define CELL_PLAN(c) ((c) / CHUNKS % PLANS)
#define CELL_NUMBER(c) ((c) % CHUNKS)

#define PLAN(r, q) (rank[r].rescued -> RESCUE : ((q) >= rank[r].change_at -> CHANGED : FIRST))
#define NUMBER(r, q) (rank[r].rescued -> rescue_number[q] : \
	((q) >= rank[r].change_at -> (q) - rank[r].change_at : (q)))
#define SLOT(p, n) slot[(p) * SLOTS + (n) % SLOTS]
#define ACTIVE(r) (!rank[r].refusing || rank[r].rescued)
#define PENDING(r, q) ((q) < rank[r].next && !rank[r].result[q])

hidden byte i, j, count;

inline contribute(r, q) {
	assert(!rank[r].result[q]); /* the input is still there */
	up[CELL(r, PLAN(r, q), NUMBER(r, q))] = PACK(q, rank[r].offered)
}

/* Results are acted on in order, so every rank finds the same first one that names a plan. */
inline advance(r) {
	do
	:: rank[r].held < CHUNKS && rank[r].result[rank[r].held] ->
		if
		:: rank[r].names[rank[r].held] && rank[r].change_at == NEVER ->
			rank[r].change_at = rank[r].held + WINDOW
		:: else
		fi;
		rank[r].held++
	:: else -> break
	od
}

/* Takes a packet off the wire, or leaves a duplicate there, or loses it. */
inline receive(wire, packet) {
	if
	:: packet = wire; wire = 0
	:: faults -> faults--; stalled = 0; packet = wire
	:: faults -> faults--; stalled = 0; wire = 0
	fi
}

#ifdef BREAK_WINDOW /* counts packets in flight */
#define HOLDS(r, q) (rank[r].result[q] -> 1 : 0)
#define MAY_SEND(r) (rank[r].next - HOLDS(r, 0) - HOLDS(r, 1) - HOLDS(r, 2) - HOLDS(r, 3) \
	- HOLDS(r, 4) < WINDOW)
#else
#define MAY_SEND(r) (rank[r].next < rank[r].held + WINDOW)
#endif

#ifdef BREAK_REFUSAL /* takes old results after it has reported */
#define ACCEPTS(r) true
#else
#define ACCEPTS(r) ACTIVE(r)
#endif

proctype worker(byte r) {
end:	do
	:: d_step {
		ACTIVE(r) && rank[r].next < CHUNKS && MAY_SEND(r) ->
		if
		:: !rank[r].result[rank[r].next] -> contribute(r, rank[r].next)
		:: else /* adopted in the failover */
		fi;
		rank[r].next++
	}
	:: d_step { /* a timer that fired too early */
		faults && ACTIVE(r) && rank[r].held < rank[r].next ->
		faults--;
		stalled = 0;
		contribute(r, rank[r].held)
	}
	:: d_step {
		PLANS > CHANGED && !rank[r].offered && !rank[r].refusing ->
		rank[r].offered = 1;
#ifdef BREAK_AGREED_CHANGE /* moves as soon as it has the plan */
		rank[r].change_at = rank[r].next
#endif
	}
	:: d_step { /* first refuse, then report */
		crashed && !rank[r].refusing ->
		rank[r].refusing = 1;
		for (i : 0 .. CHUNKS - 1) { rank[r].reported[i] = rank[r].result[i] }
		reports++
	}
	:: d_step { /* adopt what anyone holds, and number the rest for the rescue plan */
		reports == RANKS && !rank[r].rescued ->
		count = 0;
		for (i : 0 .. CHUNKS - 1) {
			rescue_number[i] = count;
			for (j : 0 .. RANKS - 1) {
				if
#ifndef BREAK_ADOPTION
				:: rank[j].reported[i] ->
					if
					:: !rank[r].result[i] ->
						/* It is within the last window, which its holder keeps. */
						assert(i + WINDOW >= CHUNKS || !rank[j].reported[i + WINDOW]);
						rank[r].result[i] = rank[j].reported[i]
					:: else
					fi;
					rescue_number[i] = NEVER
#endif
				:: else
				fi
			}
			count = count + (rescue_number[i] != NEVER)
		}
		advance(r);
		rank[r].next = rank[r].held;
		rank[r].rescued = 1;
		stalled = 0
	}
	od
}

#define R CELL_RANK(c)
#define P CELL_PLAN(c)
#define N CELL_NUMBER(c)
#define LAP (N / SLOTS)
#define HERE SLOT(P, N)

proctype contribution(byte c) {
	byte packet;
end:	do
	:: atomic {
		up[c] ->
		receive(up[c], packet);
		if
		:: !packet || (crashed && P != RESCUE) -> packet = 0
		:: else ->
			if
			:: HERE.finished_laps == LAP + 1 -> /* a repeat gets the stored result */
				down[c] = PACK(HERE.sum, HERE.names);
				packet = 0
			:: HERE.finished_laps == LAP
			:: else -> packet = 0
			fi
		fi;
		if
		:: !packet -> goto end
		:: else
		fi
	}
	atomic { /* compare and swap the row's claim, then copy */
		if
#ifdef BREAK_CLAIM /* trusts the check above and the bitmap */
		:: !(HERE.arrived & (1 << R)) ->
#else
		:: HERE.claimed_laps[R] == LAP ->
#endif
			HERE.claimed_laps[R]++;
			HERE.row[R] = CHUNK_OF(packet);
			HERE.offers = HERE.offers & ~(1 << R) | FLAG_OF(packet) << R;
			HERE.arrived = HERE.arrived | 1 << R
		:: else -> packet = 0
		fi;
		if
		:: packet && HERE.arrived == EVERYONE -> packet = 0
		:: else -> packet = 0; goto end
		fi
	}
	d_step { /* the last arrival sums, publishes and broadcasts */
		for (i : 0 .. RANKS - 1) { assert(HERE.row[i] == HERE.row[0]) }
		HERE.sum = HERE.row[0];
		HERE.names = (HERE.offers == EVERYONE);
		HERE.arrived = 0;
		HERE.finished_laps++;
		for (i : 0 .. RANKS - 1) { down[CELL(i, P, N)] = PACK(HERE.sum, HERE.names) }
		stalled = 0
	}
	od
}

proctype answer(byte c) {
	byte packet;
end:	do
	:: atomic {
		down[c] ->
		receive(down[c], packet);
		d_step {
			for (j : 0 .. CHUNKS - 1) {
				if
				:: packet && PENDING(R, j) && PLAN(R, j) == P && NUMBER(R, j) == N && ACCEPTS(R) ->
					assert(CHUNK_OF(packet) == j);
					rank[R].result[j] = 1 + P;
					rank[R].names[j] = FLAG_OF(packet);
					stalled = 0
				:: else
				fi
			}
			advance(R);
			packet = 0
		}
	}
	od
}

init {
	atomic {
		for (i : 0 .. RANKS - 1) { run worker(i) }
		for (i : 0 .. CELLS - 1) { run contribution(i); run answer(i) }
	}
	do
	:: atomic { PLANS > RESCUE && !crashed -> crashed = 1 }
	:: atomic {
		timeout ->
		count = 0;
		for (i : 0 .. RANKS - 1) { count = count + (rank[i].held == CHUNKS) }
		if
		:: count == RANKS -> break
		:: else
		fi;
		assert(!stalled); /* a hang: a round of repairs met no fault and achieved nothing */
		stalled = 1;
		d_step { /* each rank asks, and repeats where its own packet or the result was lost */
			for (i : 0 .. RANKS - 1) {
				for (j : 0 .. CHUNKS - 1) {
					if
					:: PENDING(i, j) && !(SLOT(PLAN(i, j), NUMBER(i, j)).arrived & (1 << i)) ->
						contribute(i, j)
					:: else
					fi
				}
			}
			skip
		}
	}
	od;
	atomic { /* plans may round differently, so all ranks need each result from the same one */
		for (i : 0 .. RANKS - 1) {
			for (j : 0 .. CHUNKS - 1) { assert(rank[i].result[j] == rank[0].result[j]) }
		}
		skip
	}
}
