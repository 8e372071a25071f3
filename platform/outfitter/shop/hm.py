"""H&M's categories, in the form that `outfitter.toml` gives any shop's. The first column that matches decides."""

from outfitter.names import NONE, Audience, Slot

SLOTS: dict[str, dict[Slot, list[str]]] = {
    "product_type_name": {
        "top": [
            *("Blouse", "Bodysuit", "Cardigan", "Hoodie", "Polo shirt"),
            *("Shirt", "Sweater", "T-shirt", "Top", "Vest top"),
        ],
        "bottom": ["Leggings/Tights", "Outdoor trousers", "Shorts", "Skirt", "Trousers"],
        "outerwear": ["Blazer", "Coat", "Jacket", "Outdoor Waistcoat", "Tailored Waistcoat"],
        "dress": ["Dress", "Dungarees", "Jumpsuit/Playsuit"],
        "bag": ["Bag"],
        "nightwear": ["Robe"],
        NONE: ["Dog wear", "Giftbox", "Soft Toys", "Waterbottle"],
    },
    "product_group_name": {
        "shoes": ["Shoes"],
        "bag": ["Bags"],
        "accessory": ["Accessories"],
        "swimwear": ["Swimwear"],
        "underwear": ["Underwear", "Socks & Tights"],
        "nightwear": ["Nightwear", "Underwear/nightwear"],
        NONE: ["Cosmetic", "Fun", "Furniture", "Garment and Shoe care", "Interior textile", "Stationery"],
    },
}

AUDIENCES: dict[str, dict[Audience, list[str]]] = {
    "index_group_name": {"women": ["Ladieswear", "Divided"], "men": ["Menswear"], "children": ["Baby/Children"]},
    "section_name": {"women": ["Ladies H&M Sport"], "men": ["Men H&M Sport"], "children": ["Kids Sports"]},
}
