/* Three producers block on a full channel, because its one consumer is busy.
 * needs: rustc
 * build: rustc -O -o puzzle $SOURCE
 * first: word_stats
 * forbid: in syscall */
use std::{collections::HashMap, sync::mpsc, thread};

fn make_batch(seed: u64) -> Vec<String> {
    (0..2000u64).map(|i| format!("w{}", (i * seed).wrapping_mul(2654435761) % 5000)).collect()
}

#[inline(never)]
fn word_stats(batch: &[String]) -> usize {
    let mut distinct = 0;
    for _ in 0..6 {
        let mut counts = HashMap::<String, usize>::new();
        for word in batch.iter().flat_map(|word| [word.clone(), word.to_uppercase()]) {
            *counts.entry(word).or_default() += 1;
        }
        let mut rows: Vec<_> = counts.into_iter().collect();
        rows.sort();
        distinct += rows.len();
    }
    distinct
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel(4);
    let producers: Vec<_> = (0..3)
        .map(|id| {
            let sender = sender.clone();
            thread::spawn(move || (0..25).for_each(|i| sender.send(make_batch(id * 1000 + i + 1)).unwrap()))
        })
        .collect();
    drop(sender);
    let consumer = thread::spawn(move || receiver.iter().map(|batch| word_stats(&batch)).sum::<usize>());
    producers.into_iter().for_each(|producer| producer.join().unwrap());
    println!("{}", consumer.join().unwrap());
}
