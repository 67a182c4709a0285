package kernel

const philoxRounds = 10

// A philoxStart is the first counter of a run, and the key of each round.
type philoxStart struct {
	counter [2]uint32
	keys    [philoxRounds][2]uint32
}

// philoxVectors does as much of a run as it can, and returns how many values are
// left. The low word of the counter must not wrap.
var philoxVectors = func(_, _ *float32, n int, _ *philoxStart) int { return n }

// Philox draws from Philox4x32-10 (Salmon and others, 2011). Its zero value is ready to use.
type Philox struct {
	start philoxStart
	tails [2][philoxStep]float32
}

// philoxStep is a multiple of how many values any kernel draws at a time.
const philoxStep = 2 * MaxLanes

// Draw stores the top 24 bits of words 0 and 1 of consecutive blocks, over 2^24.
// If the two slices are the same, they get word 0.
func (p *Philox) Draw(first, second []float32, key, counter uint64) {
	k0, k1 := uint32(key), uint32(key>>32)
	for round := range philoxRounds {
		p.start.keys[round] = [2]uint32{k0, k1}
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	done := 0
	if last := counter + uint64(len(first)+philoxStep); len(first) > 0 && last>>32 == counter>>32 {
		p.start.counter = [2]uint32{uint32(counter), uint32(counter >> 32)}
		done = len(first) - philoxVectors(&first[0], &second[0], len(first), &p.start)
		p.start.counter[0] += uint32(done)
		if done < len(first) && philoxVectors(&p.tails[0][0], &p.tails[1][0], philoxStep, &p.start) == 0 {
			copy(second[done:], p.tails[1][:])
			done += copy(first[done:], p.tails[0][:])
		}
	}
	for i := done; i < len(first); i++ {
		word0, word1 := p.block(counter + uint64(i))
		second[i] = float32(word1>>8) * 0x1p-24
		first[i] = float32(word0>>8) * 0x1p-24
	}
}

func (p *Philox) block(counter uint64) (word0, word1 uint32) {
	c0, c1, c2, c3 := uint32(counter), uint32(counter>>32), uint32(0), uint32(0)
	for _, key := range &p.start.keys {
		p0, p1 := 0xD2511F53*uint64(c0), 0xCD9E8D57*uint64(c2)
		c0, c1, c2, c3 = uint32(p1>>32)^c1^key[0], uint32(p1), uint32(p0>>32)^c3^key[1], uint32(p0)
	}
	return c0, c1
}
