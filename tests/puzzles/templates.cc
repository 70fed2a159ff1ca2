/* The program's own scoring function, reached through std::sort and std::function, is inlined into library code.
 * needs: c++
 * build: $CXX -flto -o puzzle $SOURCE
 * first: Ledger.*rank
 * forbid: __normal_iterator|char_traits|std::allocator */
#include <algorithm>
#include <functional>
#include <future>
#include <numeric>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

namespace shop {
struct Order {
	std::string customer;
	std::vector<int> items;
};

template <class Key, class Value> struct Ledger {
	std::unordered_map<Key, std::vector<Value>> groups;
	long sum = 0;

	void rank(std::function<long(const Value &)> score)
	{
		for (auto [key, values] : groups) {
			std::sort(values.begin(), values.end(),
				  [&](const Value &a, const Value &b) { return score(a) < score(b); });
			sum += values[0].items[0];
		}
	}
};
}

int main()
{
	shop::Ledger<std::string, shop::Order> ledger;
	std::mt19937 random(1);
	for (int i = 0; i < 40000; i++) {
		shop::Order order{ "customer-" + std::to_string(random() % 50), std::vector<int>(100) };
		std::generate(order.items.begin(), order.items.end(), [&] { return random() % 1000; });
		ledger.groups[order.customer].push_back(order);
	}
	std::async(std::launch::async, [&] {
		for (int i = 0; i < 3; i++)
			ledger.rank([](const shop::Order &order) {
				return std::accumulate(order.items.begin(), order.items.end(), 0L,
						       [](long sum, int item) { return sum + item % 97; });
			});
	}).get();
	return ledger.sum == 0;
}
