/*
 * The slot protocol of docs/protocol.md, with changes of plan. A change may begin at any moment,
 * for a better plan or because the aggregator has crashed.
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
#ifndef PLANS /* one more than there are changes */
#define PLANS 2
#endif

/* A slot keeps its last result apart from the rows that it gathers, so none need be spare. */
#define SLOTS WINDOW

#define NEVER 255
#define EVERYONE ((1 << RANKS) - 1)

typedef Rank {
	byte next;            /* chunks below this have been sent */
	byte held;            /* results below this have all arrived */
	byte result[CHUNKS];  /* 0 while the buffer holds the input, then 1 + the plan that summed it */
	byte plan;
	bit refusing;         /* takes no result until it has moved to the next plan */
	byte reported[CHUNKS]
};

/* A lap is how many times a slot has been used: chunk number / SLOTS. */
typedef Slot {
	byte finished_laps;
	byte arrived;
	byte claimed_laps[RANKS];
	byte row[RANKS];      /* which chunk of the tensor the child's row holds */
	byte sum
};

Rank rank[RANKS];
Slot slot[PLANS * SLOTS];
byte faults = FAULTS;
byte reports;
byte settled;
byte ordered;             /* the plan that the ranks are to move to */
bit crashed[PLANS];
bit stalled;
byte number[PLANS * CHUNKS]; /* of each chunk of the tensor, under each later plan */

/* In flight, by rank, plan and chunk number: 0, or 1 + the chunk of the tensor. */
#define CELLS (RANKS * PLANS * CHUNKS)
byte up[CELLS];
byte down[CELLS];
#define CELL(r, p, n) (((r) * PLANS + (p)) * CHUNKS + (n))
#define PACK(q) (1 + (q))
#define CHUNK_OF(packet) ((packet) - 1)
#define CELL_RANK(c) ((c) / (PLANS * CHUNKS))
#define CELL_PLAN(c) ((c) / CHUNKS % PLANS)
#define CELL_NUMBER(c) ((c) % CHUNKS)

#define NUMBER(r, q) (rank[r].plan -> number[rank[r].plan * CHUNKS + (q)] : (q))
#define SLOT(p, n) slot[(p) * SLOTS + (n) % SLOTS]
#define ACTIVE(r) (!rank[r].refusing)
#define PENDING(r, q) ((q) < rank[r].next && !rank[r].result[q])

hidden byte i, j, count;

inline contribute(r, q) {
	assert(!rank[r].result[q]); /* the input is still there */
	up[CELL(r, rank[r].plan, NUMBER(r, q))] = PACK(q)
}

inline advance(r) {
	do
	:: rank[r].held < CHUNKS && rank[r].result[rank[r].held] -> rank[r].held++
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
		:: else /* adopted in a change */
		fi;
		rank[r].next++
	}
	:: d_step { /* a timer that fired too early */
		faults && ACTIVE(r) && rank[r].held < rank[r].next ->
		faults--;
		stalled = 0;
		contribute(r, rank[r].held)
	}
	:: d_step { /* first refuse, then report */
		rank[r].plan < ordered && !rank[r].refusing ->
		rank[r].refusing = 1;
		for (i : 0 .. CHUNKS - 1) { rank[r].reported[i] = rank[r].result[i] }
		reports++
	}
	:: d_step { /* adopt what anyone holds, and number the rest for the next plan */
		reports == RANKS && rank[r].refusing ->
		count = 0;
		for (i : 0 .. CHUNKS - 1) {
			number[ordered * CHUNKS + i] = count;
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
					number[ordered * CHUNKS + i] = NEVER
#endif
				:: else
				fi
			}
			count = count + (number[ordered * CHUNKS + i] != NEVER)
		}
		advance(r);
		rank[r].next = rank[r].held;
		rank[r].plan = ordered;
		rank[r].refusing = 0;
		settled++;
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
		:: !packet || crashed[P] -> packet = 0
		:: else ->
			if
			:: HERE.finished_laps == LAP + 1 -> /* a repeat gets the stored result */
				down[c] = PACK(HERE.sum);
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
		HERE.arrived = 0;
		HERE.finished_laps++;
		for (i : 0 .. RANKS - 1) { down[CELL(i, P, N)] = PACK(HERE.sum) }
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
				:: packet && PENDING(R, j) && rank[R].plan == P && NUMBER(R, j) == N && ACCEPTS(R) ->
					assert(CHUNK_OF(packet) == j);
					rank[R].result[j] = 1 + P;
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
	:: atomic { /* one change at a time */
		ordered < PLANS - 1 && (!ordered || settled == RANKS) ->
		if
		:: crashed[ordered] = 1
		:: skip
		fi;
		reports = 0;
		settled = 0;
		ordered++
	}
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
					:: PENDING(i, j) && !(SLOT(rank[i].plan, NUMBER(i, j)).arrived & (1 << i)) ->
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
